// SPDX-License-Identifier: GPL-2.0
#include "pugixml.hpp"
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>
struct walker : pugi::xml_tree_walker {
	std::map<std::string, int> seen;
	bool for_each(pugi::xml_node &n) override
	{
		for (auto a : n.attributes())
			seen[a.value()]++;
		return true;
	}
};
struct sink : pugi::xml_writer {
	size_t n = 0;
	void write(const void *, size_t s) override { n += s; }
};
int main()
{
	std::string t = "<r>";
	unsigned x = 1;
	for (int i = 0; i < 600; i++) {
		x = x * 1103515245 + 12345;
		t += "<item id='" + std::to_string(i) + "' k='w" + std::to_string(x >> 16 & 63) +
		     "'><name>some &amp; text " + std::to_string(x >> 20) + "</name><v>" +
		     std::to_string(x >> 24) + "</v><!-- c --></item>\n";
	}
	t += "</r>";
	size_t sum = 0;
	for (int r = 0; r < 4; r++) {
		pugi::xml_document d;
		d.load_string(t.c_str());
		std::vector<std::pair<int, int>> v;
		for (auto &n : d.select_nodes("//item[@k='w7' or contains(name,'12')]/v | "
					      "//item[position() mod 3 = 0]/v"))
			v.emplace_back(n.node().text().as_int(),
				       n.node().parent().attribute("id").as_int());
		std::sort(v.begin(), v.end(),
			  [](auto &a, auto &b) { return a.first * 7 % 101 < b.first * 7 % 101; });
		walker w;
		d.traverse(w);
		sink s;
		d.save(s);
		sum += v.size() + w.seen.size() + s.n;
	}
	printf("%zu\n", sum);
}
