def follow_hide_results(step):
    step.click_control("MAR", wait=False)
    step.set_value("Hidden, %", 50)
    assert step.get_value("Funnel") == "Outcome 2" and "25 of 50 hidden" in step.text
    assert sum("h" in row[2] for row in step.get_view_props("grid")["rows"]) == 25
    rows = step.result.query("outcome == 'Outcome 2' and treatment == 'Treatment 3'")
    complete, univariate, multivariate = rows["median"]
    assert univariate > complete and abs(multivariate - complete) < univariate - complete
    assert_accepted("liu_simulation", "univariate-odds-ratio", f"{univariate:.2f}")


def follow_try_mechanisms(step):
    lab.close()  # this step states no estimate, so it needs no fit
    for label in ("MNAR", "Direction"):
        step.click_control(label, wait=False)
        assert lab.mechanism.kind == label.lower()
    for table_count in (1, 0):
        step.click_control("Reporting probabilities and outcomes", wait=False)
        assert len(step.list_nodes("numbers")) == table_count
    before = step.get_view_props("grid")
    step.set_value("Seed", "student-07", wait=False)
    assert step.get_view_props("grid") != before


def follow_run_simulation(step):
    step.set_value("Correlation", 0)
    for label in ("Mechanisms, size, seed and engine", "MCAR", "MNAR", "Simulate"):
        step.click_control(label)
    assert set(step.result["mechanism"]) == {"MAR"}
    assert step.result.query("model == 'univariate'")["bias"].abs().max() < 0.05
