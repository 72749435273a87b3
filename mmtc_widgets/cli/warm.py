"""`mmtc warm`."""

import click

lazy from mmtc_widgets.datasets import EXAMPLES, DownloadError
lazy from mmtc_widgets.inference import compile_sampler
lazy from mmtc_widgets.model import PRESETS, ModelError, resolve_model
lazy from mmtc_widgets.model.copulas import COPULAS


@click.command()
@click.argument("examples", nargs=-1)
@click.option("--model", "models", multiple=True, help="Only this preset. May be repeated.")
def warm(examples: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Compile the samplers ahead of a class, so that no first fit waits.

    Covers every preset, and `default` with each copula, on the named EXAMPLES or on all of them.
    """
    for names, choices in ((examples, EXAMPLES), (models, PRESETS)):
        for name in names:
            click.Choice(list(choices)).convert(name, None, None)
    download_errors = []
    for name in examples or EXAMPLES:
        try:
            network = EXAMPLES[name].load()
        except DownloadError as error:
            download_errors.append(str(error))
            continue
        for preset in models or PRESETS:
            try:
                model = resolve_model(preset, network)
            except ModelError as error:
                click.echo(f"{name}, {preset}: does not apply. {error}")
                continue
            variants = [model, model.univariate()]  # the Explorer fits both
            if preset == "default":
                variants += [model.replace(copula=family) for family in COPULAS]
            for variant in dict.fromkeys(variants):
                compile_sampler(network, variant)
            click.echo(f"{name}, {preset}: ready")
    if download_errors:
        raise click.ClickException("\n".join(download_errors))
