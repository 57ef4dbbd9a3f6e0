"""Packs what project.cfg lists into one runnable file."""

import re
import zipfile

MAIN = "import sys\nfrom {module} import {function}\nsys.exit({function}())\n"


def _first(pattern, path):
    found = re.search(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
    return found.group(1) if found else None


def _version_problems(root, config):
    versions = {
        "project.cfg": config["project"]["version"],
        "CHANGELOG.md": _first(r"^## (\S+)", root / "CHANGELOG.md"),
        "__init__.py": _first(r"^__version__ = .([\w.]+)", root / "src/proofbox/__init__.py"),
    }
    return [] if len(set(versions.values())) == 1 else [f"the versions differ: {versions}"]


def build(root, config, target):
    target.unlink(missing_ok=True)
    source = root / "src"
    problems = _version_problems(root, config)
    files = set()
    for package in config["build"]["packages"].split():
        folder = source / package.replace(".", "/")
        if not (folder / "__init__.py").is_file():
            problems.append(f"{package} is not a package in src/")
        files.update(folder.glob("*.py"))
    for pattern in config["build"]["data"].split():
        files.update(path for path in source.glob(pattern) if path.is_file())
    if problems:
        return problems

    module, function = config["project"]["entry_point"].split(":")
    target.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(target, "w") as packed:
        packed.writestr("__main__.py", MAIN.format(module=module, function=function))
        for path in sorted(files):
            packed.writestr(path.relative_to(source).as_posix(), path.read_bytes())
    print(f"packed {len(files)} files into {target.relative_to(root)}")
    return []
