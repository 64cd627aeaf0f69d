"""Many pictures in one run. Only `gltf_worker` and `cluster` load what the extension does not bundle."""
