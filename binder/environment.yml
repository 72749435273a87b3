# repo2docker's base environment, which only launches `start`. repo2docker supports no Python above
# 3.14, so `postBuild` creates a second environment for the server and the kernels.
# This file also stops repo2docker from installing requirements.txt into the base.
channels:
  - conda-forge
dependencies:
  - python=3.14
