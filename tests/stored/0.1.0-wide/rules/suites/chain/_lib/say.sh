say() { echo "{\"verdict\": \"$1\"}"; }
