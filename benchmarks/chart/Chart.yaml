apiVersion: v2
name: gpu-platform
description: The objects that gpuplane renders for a benchmark fleet, as a platform team would write them for Helm.
version: 0.1.0
