"""Call an MMBT grader as its own harness does, and print its verdict as mmbt reads one."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

VERDICTS = {
    "PASS": "pass",
    "STRUCTURAL_PASS": "pass",
    "FAIL": "fail",
    "STRUCTURAL_FAIL": "fail",
    "MISSING_OUTPUT": "fail",
    "INVALID_JSON": "fail",
}


def main(grader_and_arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "grade.json"
        command = [sys.executable, "-B", *grader_and_arguments, "--out", str(out)]
        subprocess.run(command, stdout=sys.stderr, check=True)
        grade = out.read_text(encoding="utf-8")
    # The rest of the grade may hold timings, so it goes to the log.
    print(grade, file=sys.stderr)
    said = json.loads(grade)["verdict"]
    verdict = VERDICTS.get(said, "unscored")
    reasons = [] if verdict == "pass" else [f"the grader said {said}"]
    print(json.dumps({"verdict": verdict, "reasons": reasons, "details": {"verdict": said}}))


if __name__ == "__main__":
    main(sys.argv[1:])
