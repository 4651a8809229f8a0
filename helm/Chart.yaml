apiVersion: v2
name: tika-sizer
description: Apache Tika Server, sized to its limits and guarded against running out of memory
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [tika, jvm, sizing]
