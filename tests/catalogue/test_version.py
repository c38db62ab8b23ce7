from gpuplane import __version__
from gpuplane.load.shipped import shipped_files
from gpuplane.pipeline.old_catalogue import VERSION_FILE


def test_the_shipped_catalogue_names_this_gpuplane():
    assert shipped_files()[VERSION_FILE].decode().strip() == __version__
