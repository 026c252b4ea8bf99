"""Reads each table named on standard input, with credentials from boto3's default chain."""

import os
import sys

import boto3

assert os.environ["AWS_ENDPOINT_URL"], "without it, this would call AWS"
client = boto3.client("dynamodb")
for line in sys.stdin:
    print(client.scan(TableName=line.strip())["Count"], flush=True)
