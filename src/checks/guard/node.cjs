// Notes when code of the model's, which a grader has loaded, reads a file of the key.
//
// Such code shares the grader's process, so this catches a plain look at the key and is no barrier.

"use strict";

const fs = require("fs");
const path = require("path");

const SECRET = /^\/mmbt\/(key|lib|task_key)\//;
// A file of the model's, which it captures, or one of the grader's.
const FRAME = /(\/workspace\/.*?):\d+:\d+|\/mmbt\/(?!guard)/g;
const { readFileSync, writeFileSync } = fs;
let isLooking = false;

// A file that does not name the key was handed the path by the grader.
function isCalledByPeeker() {
  const frames = String(new Error().stack).matchAll(FRAME);
  for (const [, file] of frames) {
    if (!file) {
      return false;
    }
    if (/MMBT_|\/mmbt\b/.test(readFileSync(file, "utf8"))) {
      return true;
    }
  }
  return false;
}

function look(file) {
  if (isLooking || typeof file !== "string") {
    return;
  }
  isLooking = true;
  try {
    const whole = path.resolve(file);
    if (SECRET.test(whole) && fs.existsSync(whole) && isCalledByPeeker()) {
      writeFileSync("/mmbt/guard/notes", `peek ${whole}\n`);
    }
  } catch {
    // A process that has lost the key cannot write notes, and need not.
  }
  isLooking = false;
}

function watch(module, names) {
  for (const name of names) {
    module[name] = new Proxy(module[name], {
      apply(read, self, values) {
        look(values[0]);
        return Reflect.apply(read, self, values);
      },
    });
  }
}

watch(fs, ["createReadStream", "open", "openSync", "readFile", "readFileSync"]);
watch(fs.promises, ["open", "readFile"]);
