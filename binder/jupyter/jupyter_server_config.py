"""Jupyter Server's configuration on Binder."""

from mmtc_widgets.cli.app import VOILA_CONFIGURATION

config = get_config()  # noqa: F821 (Jupyter provides it)
# Makes `voila/render/app.ipynb` the same page as `mmtc app`.
config.VoilaConfiguration.update(VOILA_CONFIGURATION)
# The default, a login shell, would activate repo2docker's base environment.
config.ServerApp.terminado_settings = {"shell_command": ["bash"]}
