def follow_change_weights(step):
    def list_drugs():
        return [name for name in step.result.treatment if name != "Placebo"]

    assert step.get_value("response") == step.get_value("dropout")
    assert list_drugs()[-1] == "Drug B"
    step.set_value("dropout", 0)
    assert list_drugs()[0] == "Drug B"


def follow_explore_by_hand(step):
    row_count = len(step.result)
    step.click_control("Pin")
    step.send_gesture("grid", ["Study 1"])
    assert len(step.result) == 2 * row_count
    for label in ("Can I trust it?", "Open"):
        step.click_control(label)
    assert step.list_nodes("upload")
    step.click_control("Reset")
    assert explorer.network == net
