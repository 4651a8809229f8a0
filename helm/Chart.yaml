apiVersion: v2
name: tika-sizer
description: Apache Tika Server, with its JVMs sized to the container's limits
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [tika, jvm, sizing]
