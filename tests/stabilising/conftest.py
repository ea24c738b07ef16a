from small_fits import small_fits  # noqa: F401
