#!/bin/sh
# Usage: job.sh NAME [COMPANY]. A job that notes its start and end in the file events. Under MPS it
# attaches, and lasts until the fake control program has listed it. It waits for COMPANY starts.

echo "start $1" >>events
clients=$CUDA_MPS_PIPE_DIRECTORY/clients
await() {
  tries=0
  until "$@" 2>/dev/null; do
    [ $((tries += 1)) -lt 1500 ] || exit 9
    sleep 0.02
  done
}
has_company() { [ "$(grep -c start events)" -ge "$1" ]; }
await has_company "${2:-1}"
if [ -d "$clients" ]; then
  : >"$clients/$$"
  await grep -qx $$ listed
fi
echo "end $1" >>events
echo "result $1"
