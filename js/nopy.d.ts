// Types for nopy manifests.
