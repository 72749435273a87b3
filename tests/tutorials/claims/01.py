def get_effect(result, outcome):
    table = result.effects(scale="ratio").set_index(["treatment", "outcome"])
    return table.loc["E+FE+HSI", outcome]


assert 24 < get_effect(ranks.fit, "pcc_number")["median"] < 38
assert 2.0 < get_effect(ranks.fit, "other_products")["median"] < 2.4
assert net.to_frame().query("study == 'Hendrickson 2002' and outcome == 'pcc_number'").n.sum() == 78

# The exercise's solution has switched the study off.
assert get_effect(explorer.fit, "pcc_number").basis == "none"
assert 1.2 < get_effect(explorer.fit, "other_products")["median"] < 1.45
assert get_effect(explorer.fit, "other_products").lower < 1
assert get_effect(fit, "pcc_number").basis == "borrowed"
assert fit.effects()["median"].notna().all()
