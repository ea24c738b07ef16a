"""How far two explanations, or two models, agree, and how sure that is."""
