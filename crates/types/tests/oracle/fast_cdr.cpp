// Prints XCDR1 from Fast CDR 1, the serializer of Fast DDS 2, for values in ../cdr/samples.rs.
// It makes the calls that fastddsgen's code makes.

#include <fastcdr/Cdr.h>

#include <cstdio>
#include <functional>

using eprosima::fastcdr::Cdr;
using std::array, std::map, std::string, std::vector;

struct Point {
  int16_t x;
  double y;
  void serialize(Cdr &cdr) const { cdr << x << y; }
};

static void show(const char *type, const std::function<void(Cdr &)> &write) {
  for (auto order : {Cdr::LITTLE_ENDIANNESS, Cdr::BIG_ENDIANNESS}) {
    char bytes[1024] = {};
    eprosima::fastcdr::FastBuffer buffer(bytes, sizeof bytes);
    Cdr cdr(buffer, order, Cdr::DDS_CDR);
    write(cdr.serialize_encapsulation());
    printf("fast-cdr-1 %s sample 1 ", type);
    for (size_t i = 0; i < cdr.getSerializedDataLength(); i++) printf("%02x", static_cast<unsigned char>(bytes[i]));
    printf("\n");
  }
}

int main() {
  show("Numbers", [](Cdr &cdr) {
    cdr << true << int64_t{INT64_MIN} << uint8_t{200} << int16_t{-2} << 'x' << 2.5 << int8_t{-3} << int32_t{-70000}
        << uint8_t{7} << uint16_t{65535} << 0.1f << uint32_t{4000000000} << uint64_t{UINT64_MAX};
  });
  show("Collections", [](Cdr &cdr) {
    cdr << string("é\"\n") << string("12345678") << vector<uint8_t>{1, 20, 255} << vector<double>{}
        << vector<double>{1.5, -2} << vector<string>{"a", ""} << vector<vector<int16_t>>{{1}, {}, {2, 3}}
        << vector<Point>{{1, 2}} << array<array<int16_t, 3>, 2>{{{1, 2, 3}, {4, 5, 6}}}
        << array<array<string, 2>, 2>{{{"a", "b"}, {"c", "d"}}} << array<Point, 2>{{{3, 4}, {5, 6}}}
        << vector<array<int32_t, 2>>{{7, 8}} << vector<bool>{true, false};
  });
  show("Maps", [](Cdr &cdr) { cdr << map<int16_t, double>{{-1, 0.5}, {2, 3}} << map<string, Point>{{"p", {4, 5}}}; });
}
