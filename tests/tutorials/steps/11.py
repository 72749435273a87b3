def get_optimal_treatment(step):
    return step.result.query("optimal").treatment.item()


def follow_change_values(step):
    posterior = step.panel.fit.posterior
    assert get_optimal_treatment(step) == "E+FE"
    step.set_value("Safe storage of other products", 0)
    assert get_optimal_treatment(step) == "E"
    step.set_value("Safe storage of other products", 100)
    step.click_control("Costs")
    assert step.get_value("Education + equipment") == 20 and get_optimal_treatment(step) == "E+FE"
    assert step.panel.fit.posterior is posterior


def follow_discard_correlation(step):
    step.click_control("Discard correlation")
    row = step.result.set_index("treatment").loc["E+FE"]
    assert row.joint_p_best < 1 / 3 and row.p_best > 0.4
    assert row.upper - row.lower < row.joint_upper - row.joint_lower
    step.set_value("Show", "Value of information")
    assert len({row["series"] for row in step.list_chart_data()[0]["curves"]}) == 2


def follow_highlight_estimate(step):
    step.set_value("Highlight", "Education + equipment, Safe storage of medicines")
    assert step.get_view_props("grid")["highlight"]["outcome"] == "medicines"
    step.set_value("Outcome", "Poison centre number")
    step.set_value("Highlight", "Equipment, Poison centre number")
    edges = step.get_view_props("graph")["edges"]
    [(share, borrowed)] = [
        edge["contribution"] for edge in edges if net.treatments.index("FE") in edge["ends"]
    ]
    assert share == borrowed > 0.1
