document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:999ff1d9db94265d1ccdc687ec6615984a6afbf6bd16414dfd4509547bd67783","inputs":{"grades/odd/twice/1.json":"sha256:e6287c895d7ce121aec2bd71220f0e8b6a8b41e69ef11f20270cbceb3c9561d2"}}
document.currentScript.bundle = [
{"file":"grades/odd/twice/1.json","digest":"sha256:e6287c895d7ce121aec2bd71220f0e8b6a8b41e69ef11f20270cbceb3c9561d2","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:528d2f2c36b2ce43716a3d263c0da33722b5deb84d2c5025dcc35fbf6a1ecc09","workspace":"sha256:4c526eb33964ff228b90fbb0d9edb1c1aa1a30151314a7578d3933c38d99c9ac"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
