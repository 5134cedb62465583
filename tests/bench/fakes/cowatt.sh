#!/bin/sh
# Stands in for: cowatt run JOBS --json --logs FOLDER --db STORE. No job may hold a double quote.

[ "$1 $3 $4 $6" = "run --json --logs --db" ] && [ ! -e "$7" ] || exit 2
: >"$7"
mkdir "$5"
number=0
jobs=
while read -r command; do
  log=$5/$((number += 1)).log
  UNDER_COWATT=1 sh -c "$command" </dev/null >"$log" 2>&1
  jobs="{\"command\": \"$command\", \"exit_code\": $?, \"log\": \"$log\"}${jobs:+, }$jobs"
done <"$2"
echo "{\"time_s\": 0, \"energy_j\": 0, \"origin\": \"simulated\", \"jobs\": [$jobs]}"
