# Prints a line for each thing that is wrong in a guests.json.
def matches($pattern): type == "string" and test("\\A(" + $pattern + ")\\z");
def repeated: group_by(.)[] | select(length > 1)[0];
def number: split(".") | reduce (.[] | tonumber) as $part (0; . * 256 + $part);
def ipv4: matches("((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\\.(?!\\z)|\\z)){4}");
def one_segment:
  length == 2 and all(ipv4) and (map(number) | sort | .[0] % 4 == 1 and .[1] == .[0] + 1);

[.hosts[]?.name] as $names
| (("cpus", "memory_mib", "drive_mib") as $key
    | select(.[$key] | tojson | matches("[1-9][0-9]*") | not)
    | "\($key) must be a whole number above 0."),
  (select($names == []) | "hosts must list at least one host."),
  ($names[] | select(matches("[A-Za-z0-9][A-Za-z0-9._-]{0,47}") | not)
    | "\(tojson) cannot be a host's name."),
  ($names | repeated | "the host \(.) is listed twice."),
  ([.hosts[]?.drives[]? | .serial? // .]
    | (.[] | select(matches("[ -~]{1,20}") | not)
        | "the serial \(tojson) must be 1 to 20 ASCII characters."),
      (repeated | "the serial \(.) is listed twice.")),
  (.links[]?.hosts | select(length != 2 or .[0] == .[1] or . - $names != [])
    | "the link \(tojson) must join two of the hosts."),
  (.links[]?.addresses | select(one_segment | not)
    | "\(tojson) must be the two host addresses of one /30, such as 192.0.2.1 and 192.0.2.2."),
  ([.links[]?.addresses[]?] | repeated | "the address \(.) is listed twice.")
