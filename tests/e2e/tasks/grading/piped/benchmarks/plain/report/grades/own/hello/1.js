document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:1ba23ae7b7110fb2d09e8f3f5217a0c03f4e37b580ad37b858afd6758ab435f0","inputs":{"grades/own/hello/1.json":"sha256:fe0c3ff2b3d9ba8c5a41e3fd7901a702d0d56a4acfdd64aecf16db526489318f"}}
document.currentScript.bundle = [
{"file":"grades/own/hello/1.json","digest":"sha256:fe0c3ff2b3d9ba8c5a41e3fd7901a702d0d56a4acfdd64aecf16db526489318f","verdict":"pass","inputs":{"grade.yaml":"sha256:a7a0f411714cb56a6bf145c18438003f9410cd7d77292c44e9c4dfa3a840cf75","receipt":"sha256:50f52b6e7e08d260dc15ea76411f61192b75e693933aef7fd27b7b266a1d1367","workspace":"sha256:7ad7ac0d2a2d28854dedfc7320fc55fa7548c6cc9f698787031aa8d376d026aa"},"has_log":false,"checks":[{"check":"file: answer.txt","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
