"""The words of the project as types: plan, rig, campaign, columns, dataset, finding."""
