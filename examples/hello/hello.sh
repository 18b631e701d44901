#!/bin/bash
# Runs once on each node. The ranks add up 1 to 1000 between them, and rank 0 writes the total.
set -euo pipefail

echo "Hello from rank $RANK of $WORLD_SIZE on $(hostname)"
sum=0
for ((number = RANK + 1; number <= 1000; number += WORLD_SIZE)); do ((sum += number)); done
echo "My share is $sum"
echo "$sum" >"share-$RANK.txt"

((RANK == 0)) || exit 0
total=0
for ((other = 0; other < WORLD_SIZE; other++)); do
  until [[ -s share-$other.txt ]]; do sleep 0.1; done
  ((total += $(<"share-$other.txt")))
done
echo "The sum of 1 to 1000 is $total" | tee result.txt
