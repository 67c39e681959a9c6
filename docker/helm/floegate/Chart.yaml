apiVersion: v2
name: floegate
description: An SQL gateway for Iceberg lakehouses
version: 0.1.0
appVersion: 0.1.0
# Each gateway takes its name from the label that holds its pod's index.
kubeVersion: ">=1.28.0-0"
