rules:
  - 1/minute
  - 5/hour lock day
  - "provider: 1000/hour by all" # viper needs quotes around an item with a colon
deny_prefixes: ["+86 170"]
