#!/bin/bash
# Stands on the PATH under the name of a command, and does what store.ts has put in that command's folder.
folder=$STAND_INS/${0##*/}
wrapped_path=$PATH
PATH=${PATH#*:}
echo "$*" >>"$folder/calls"

# shellcheck disable=SC2053 # It is a pattern.
if [[ -e $folder/rival && "$*" == $(<"$folder/rival.pattern") ]]; then
  mv "$folder/rival" "$folder/rival.started"
  PATH=$wrapped_path bash "$folder/rival.started" >"$folder/rival.out" 2>&1
fi

[[ -d $folder/answer.1 ]] || exec "${0##*/}" "$@"

# One answer for each call. The last one repeats.
answer=$(wc -l <"$folder/calls")
while [[ ! -d $folder/answer.$answer ]]; do
  ((answer--))
done
cat "$folder/answer.$answer/stdout"
cat "$folder/answer.$answer/stderr" >&2
exit "$(<"$folder/answer.$answer/code")"
