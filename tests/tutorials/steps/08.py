def follow_use_own_copula(step):
    assert step.get_value("Copula") == "Fgm"
    step.set_value("Theta", 0.9)
    assert "Kendall's tau is 0.20" in step.text
