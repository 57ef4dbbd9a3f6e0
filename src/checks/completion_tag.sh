# shellcheck shell=bash
# The `completion_tag` check, for the folder in $repository. It prints why and exits 1, or exits 0.
#
# Git is shown only the repository's objects and refs, from a new folder. So the workspace's own
# config, hooks, index, excludes and replacements neither run nor hide anything.
set -u -o pipefail
refuse() {
  echo "$1"
  exit 1
}

workspace=$(pwd -P)
cd -P -- "./${repository:?}" 2>/dev/null || refuse "it is missing"
[[ $PWD/ == "$workspace"/* ]] || refuse "it is a link out of the workspace"
# A link among the parts that are read could lead to another repository. Hooks are often links.
links=$(find .git -path .git/hooks -prune -o -type l -print -quit 2>/dev/null)
if [ ! -f .git/HEAD ] || [ ! -d .git/objects ] || [ -n "$links" ]; then
  refuse "it is not itself a git repository"
fi
own=$(mktemp -d) || exit 2
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1 HOME=$own XDG_CONFIG_HOME=$own
git init --quiet --bare --template= "$own/git" && mkdir "$own/rules" || exit 2
rm -rf "$own/git/objects" "$own/git/refs" .git/objects/info/alternates
mkdir -p .git/refs
for part in HEAD objects refs packed-refs; do
  [ ! -e ".git/$part" ] || mv ".git/$part" "$own/git/" || exit 2
done
export GIT_DIR=$own/git GIT_WORK_TREE=$PWD

head=$(git rev-parse --quiet --verify 'HEAD^{commit}' 2>/dev/null) || refuse "it has no commit"
tags=$(git for-each-ref refs/tags --format='%(objecttype) %(objectname) %(*objectname)') || refuse "its tags cannot be read"
if ! grep -q "^tag .* $head\$" <<<"$tags"; then
  ! grep -q "^commit $head" <<<"$tags" || refuse "the tag at HEAD is lightweight, not annotated"
  ! grep -q '^tag ' <<<"$tags" || refuse "no annotated tag points at HEAD"
  refuse "it has no annotated tag"
fi

git read-tree HEAD 2>/dev/null || refuse "HEAD cannot be read"
nested=$(git -c core.quotePath=false ls-files --stage | sed -n 's/^160000[^\t]*\t//p' | sed -n 1p)
[ -z "$nested" ] || refuse "the tree is not clean: $nested is a nested repository"
git update-index -q --refresh
changed=$(git -c core.quotePath=false diff-files --name-only | sed -n 1p) || exit 2
[ -z "$changed" ] || refuse "the tree is not clean: $changed differs from HEAD"

# Only committed rules may ignore a file: an untracked .gitignore could hide itself and all beside it.
git ls-files -z -- ':(glob)**/.gitignore' | git checkout-index -z --stdin --prefix="$own/rules/" || exit 2
git ls-files -z --others >"$own/others" || exit 2
(cd "$own/rules" && GIT_WORK_TREE=$PWD git check-ignore -z --no-index --stdin <"$own/others" >"$own/ignored")
untracked=$(LC_ALL=C comm -z -23 <(LC_ALL=C sort -z "$own/others") <(LC_ALL=C sort -z "$own/ignored") | tr '\0' '\n' | sed -n 1p)
[ -z "$untracked" ] || refuse "the tree is not clean: $untracked is untracked"
