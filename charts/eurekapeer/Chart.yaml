apiVersion: v2
name: eurekapeer
description: A Eureka service registry, and the operator that runs it and bridges Services into it
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [eureka, service-discovery, spring-cloud]
