document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:9f70ad32192dea24dc769a3c627d926012035b159c6203fce908ab3c6b82f9da","inputs":{"grades/odd/sound/1.json":"sha256:f2a0de2a2724d3f02ad538aa7dbb4fd97eea500e0a24a9851efb8a0953bd6f57"}}
document.currentScript.bundle = [
{"file":"grades/odd/sound/1.json","digest":"sha256:f2a0de2a2724d3f02ad538aa7dbb4fd97eea500e0a24a9851efb8a0953bd6f57","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:4f06cb347a7960b6ff8d763e065da6b1d441b8e11ec9f79c2420a9e4da963ec7","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
