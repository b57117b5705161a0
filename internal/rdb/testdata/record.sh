#!/bin/sh
# Records what a real server writes: record.sh PATH/TO/redis-server NAME
#
# NAME/ gets the server's dump.rdb and append-only files, which hold the same
# data. Commands that the server lacks fail and leave nothing. Needs redis-cli.
set -eu
cd "$(dirname "$0")"
rm -rf "$2" && mkdir "$2"
socket=$(mktemp -u)
"$1" --port 0 --unixsocket "$socket" --dir "$2" --appendonly yes --save '' --logfile /dev/null \
	--hash-max-ziplist-entries 4 --zset-max-ziplist-entries 4 --set-max-intset-entries 4 \
	--list-max-ziplist-size 4 --list-compress-depth 1 --stream-node-max-entries 3 &
sleep 1
redis-cli -s "$socket" <before-rewrite.txt >/dev/null
redis-cli -s "$socket" bgrewriteaof >/dev/null
sleep 1
redis-cli -s "$socket" <after-rewrite.txt >/dev/null
redis-cli -s "$socket" shutdown save
wait
