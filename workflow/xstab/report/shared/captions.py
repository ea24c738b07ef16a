"""How to read each kind of figure, by the first word of its file name.

What is true only of one figure, such as the controls that it shows, is that figure's label.
"""

FIGURE_INDEX = "index.json"  # in a folder of figures: each one's file name, title and label

_MARKS = "Points are means over pairs of a base and an updated model, and bars span the middle 50%."

CAPTIONS = {
    "verdict": (
        "Each bar is a share of the held-out rows, with its 95% interval. Any grey bars show how "
        "much changes with no shift at all."
    ),
    "stability": (
        "How far the explanations of the same held-out rows agree before and after an update; 1 is "
        f"no change. {_MARKS} The last column shows the predictions of the same models."
    ),
    "distance": (
        "How far an update moves each row's attribution vector, and any weights that the model has "
        f"(L2 distance, so lower is steadier). {_MARKS}"
    ),
    "accuracy": (
        f"How well the updated models predict. {_MARKS} Dotted lines are the base models."
    ),
    "tradeoff": (
        "Each model and update, averaged over the study's shifts, with 95% intervals. Any "
        "shaded range of quality is within the tolerance of the best. Inside it, a higher point is "
        "recommended over the study's first choice only if it is shown to beat that."
    ),
    "advice": (
        "The base model's reasons for declining held-out rows, and its cheapest plans for them, "
        "under each update. Means are over the study's shifts, with 95% intervals. A model that is "
        "left alone is grey."
    ),
    "features": (
        "Each row's attributions are scaled so that their magnitudes sum to 100%. A bar is the "
        "mean change in one feature's signed share, over the study's shifts, with its 95% interval."
    ),
    "periods": (
        "Each point is one update, measured on the next period, which no model of the chain has "
        "seen. Bands are 95% intervals over trials and rows."
    ),
    "shares": (
        "Each row's attributions are scaled so that their magnitudes sum to 100%. A cell is the "
        "change in one feature's mean share, in points. Both models explain the same rows, so it "
        "shows a change of the model and not of the data. A cell is labelled where its 95% "
        "interval excludes zero and it is a point or more. The largest changes come first."
    ),
    "timeline": (
        "Each point is one version, measured on the applicants of its own period. Bands are 95% "
        "intervals over those rows, or over the plans."
    ),
    "mix": (
        "Above, the main reasons of the rows that each version declines. Below, the share of those "
        "letters that would need another reason to bring back the mix of the period before: for "
        "the new applicants under the old model, and for the new model on the same applicants. "
        "Sampling alone passes the orange line in one period of forty."
    ),
    "sensitivity": (
        "Agreement with the base model after every epoch of the update, as one training setting "
        "varies for both models. Lines are means, and bands span the middle 50% of pairs."
    ),
    "fidelity": (
        "The share of rows on which a surrogate gives its black box's label, before and after the "
        "shift. Bars are 95% intervals that count the variance of trials and rows."
    ),
    "drop": (
        "100 x (source - shifted) / source fidelity, with 95% bands. Solid lines are the robust "
        "methods. A method that starts low has less to lose, so read this with the fidelities."
    ),
    "curve": "Fidelity after the shift, with 95% bands. Solid lines are the robust methods.",
    "match": (
        "Means over random black boxes, with 95% intervals. Coefficient mismatch is the distance "
        "between unit-length weight vectors. Rule match and feature match are the shares of the "
        "box's rules and features that were found, and spurious features are those it never reads."
    ),
    "theory": (
        "Each point is one pair of networks. A bound holds where the point lies below the "
        "diagonal. Pairs with a side near zero are counted but not drawn. Lemma 1 must hold for "
        "softplus; the theorems rest on assumptions that training rarely meets."
    ),
}
