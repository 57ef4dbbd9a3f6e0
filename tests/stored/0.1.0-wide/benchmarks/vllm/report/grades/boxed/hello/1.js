document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:78a6d9228c594ee24ca8b6112e56df12090eabc2517118379df766a2479e12dd","inputs":{"grades/boxed/hello/1.json":"sha256:ace16c306d7be59040564d01b6ed406dd8f1947abb96594d9f36a56b5302c552"}}
document.currentScript.bundle = [
{"file":"grades/boxed/hello/1.json","digest":"sha256:ace16c306d7be59040564d01b6ed406dd8f1947abb96594d9f36a56b5302c552","verdict":"pass","inputs":{"grade.yaml":"sha256:b6d552b5d057f7191cfb0868e588c73dcfe4c311e365f66d33f8632ec2e563fc","receipt":"sha256:f58115b9f81cc680e7991e726dbe2e9262aff8634cd2110179b2945b18727b06","sandbox":"sha256:69b35ee89754b106ffcc8419aa1e1f8c288ca815e9cd4457f9d59eb2acf522be","workspace":"sha256:a1517117c42c3353e7a48d87b1c1192ab162d8e00ea70b146013064e0ce98145"},"has_log":true,"checks":[{"check":"run: grep -q blue answer.txt","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
