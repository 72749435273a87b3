"""CPU time to the selection slider's first picture, beside that of a click on a study."""

import time
from statistics import median

import mmtc_widgets as mw
from mmtc_widgets.analysis.reporting_bias.selection import reweight_effects
from mmtc_widgets.analysis.reporting_bias.selection_table import build_selection_table
from mmtc_widgets.inference import sample_posterior, stream_posteriors

RATIOS = (2.0, 3.0, 4.0, 6.0, 10.0)


def measure_first_pictures(network: mw.Network, model: mw.Model) -> tuple[float, float]:
    """Return the median CPU seconds from a click, and from a move of the slider, to a chart.

    Parameters
    ----------
    network, model
        What is fitted. The model's sampler is compiled before the timing.
    """
    posterior, clicks, moves = sample_posterior(network, model), [], []
    for study, ratio in zip(network.studies, RATIOS, strict=False):
        start_time = time.process_time()
        first = next(stream_posteriors(network.switch_off(study), model, warm=posterior))
        mw.Fit(first).effects().chart()
        middle_time = time.process_time()
        estimate = reweight_effects(posterior, ratio, "significance", None)
        build_selection_table(posterior, estimate, ratio, "significance", None).chart()
        clicks.append(middle_time - start_time)
        moves.append(time.process_time() - middle_time)
    return median(clicks), median(moves)


if __name__ == "__main__":
    for name in ("poison", "alcohol", "linde"):
        click, move = measure_first_pictures(
            getattr(mw.datasets, name)(), mw.Model.preset("achana-2b")
        )
        print(f"{name}: click {click:.3f} s, slider {move:.3f} s", flush=True)
