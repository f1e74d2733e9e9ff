"""What only the notebooks of release 0.1.0 need, of which users have copies. Nothing imports it.

`nvmelab.analysis` and `nvmelab.present` search the folders here after their own, so each module
keeps its released path. Their imports of each other are relative for that reason.
"""
