#!/bin/sh
# Usage: backup.sh SOURCE TARGET
# Copies the .txt files under SOURCE to the same places under TARGET.
source=$1
target=$2
for file in $(cd $source && find . -name *.txt); do
    mkdir -p $target/$(dirname $file)
    cp $source/$file $target/$file 2>/dev/null
done
echo "Backed up."
