#!/bin/sh
# lay-out.sh FOLDER [FAULT]...
# Makes FOLDER a git repo of the example app, with the named faults mended. The tag `fast` is from before it got slow.
set -eu
faults=$(cd "$(dirname "$0")" && pwd)
mkdir "$1"
cd "$1"
shift
cp -R "$faults/../fieldnotes/." .
commit() {
    git add -A
    git -c user.name=Fieldnotes -c user.email=fieldnotes@example.org -c commit.gpgsign=false commit -q -m "$1"
}
git init -q -b main
git apply "$faults/performance.patch"
commit "Keep notes"
git -c tag.gpgsign=false tag fast
git apply --reverse "$faults/performance.patch"
commit "Shorten the search for duplicates"
for fault; do
    git apply "$faults/$fault.patch"
    commit "Apply $fault.patch"
done
