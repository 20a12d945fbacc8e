#!/bin/sh
# Usage: download.sh MODEL FILE DESTINATION
# Downloads one file of a model on Hugging Face, or on the mirror that $HF_ENDPOINT names.
set -eu

address=${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2
echo "  get   $address"
mkdir -p "$(dirname "$3")"
curl --fail --location --silent --show-error --retry 3 --output "$3.part" "$address"
mv "$3.part" "$3"
