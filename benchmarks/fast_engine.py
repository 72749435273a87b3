"""The fast engine's speed on Liu's scenario, and its distance from the exact models."""

import time

import mmtc_widgets as mw


def measure_speed() -> None:
    """Print the times to the first and to the last of 200 data sets."""
    for correlation in (0.5, 0.8):
        simulator, times = mw.Simulator.liu(correlation), list[float]()
        start_time, start_cpu_time = time.perf_counter(), time.process_time()

        def record_time(study, times=times):
            times.append(time.perf_counter())

        mw.simulate(simulator, "mar", progress=record_time)
        print(
            f"Correlation {correlation}, 200 data sets: first after {times[0] - start_time:.2f} s, "
            f"all after {times[-1] - start_time:.1f} s "
            f"({time.process_time() - start_cpu_time:.1f} CPU s)"
        )


def measure_agreement(correlation: float) -> None:
    """Print the distance between the two engines' estimates at one `correlation`."""
    estimates = {}
    for engine in ("fast", "exact"):
        start_time = time.process_time()
        result = mw.simulate(mw.Simulator.liu(correlation), "mar", repeats=30, engine=engine)
        estimates[engine] = result.estimates()
        print(f"{result.summary().notes[0]} {time.process_time() - start_time:.1f} CPU s")
    fast, exact = estimates.values()
    differences = exact.assign(
        distance=(fast["mean"] - exact["mean"]).abs() / exact["sd"],
        sd_ratio=fast["sd"] / exact["sd"],
    )
    print(f"Correlation {correlation}, MAR: distance in posterior SDs, and the ratio of the SDs")
    print(differences.groupby("model")[["distance", "sd_ratio"]].agg(["mean", "max"]).round(3))


if __name__ == "__main__":
    measure_speed()
    for correlation in (0.5, 0.8):
        measure_agreement(correlation)
