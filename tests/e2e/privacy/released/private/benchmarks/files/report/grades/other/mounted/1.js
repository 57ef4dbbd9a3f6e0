document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:91fa81f6213353f4e31568b794d6c66fac677683eb178a8c7dd744947d1223a8","inputs":{"grades/other/mounted/1.json":"sha256:edf045772c1cfe634fca93f696d26636b3985288949b6a698b8960221d3e544c"}}
document.currentScript.bundle = [
{"file":"grades/other/mounted/1.json","digest":"sha256:edf045772c1cfe634fca93f696d26636b3985288949b6a698b8960221d3e544c","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:aec3427109533c57bc291028ec52f3bf74cd3a92b66f44808e843d1f648509c8","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
