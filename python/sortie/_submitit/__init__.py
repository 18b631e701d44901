"""submitit's plug-in for `cluster="sortie"`. submitit imports it in every program, so the rest of sortie loads late."""
