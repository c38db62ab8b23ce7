from gpuplane.cli.main import run

run()
