"""gpuplane timed beside Helm and conftest. docs/performance.md describes the method."""
