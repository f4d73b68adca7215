apiVersion: v2
name: maskwire
description: A Kafka worker that removes personal data from message events, exactly once
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
