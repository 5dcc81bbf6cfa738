// Converts between the classes that fastddsgen makes and Trunkline's JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "classicPubSubTypes.h"
#include "readingPubSubTypes.h"

using Json = nlohmann::json;

namespace interop {

#define PUT(member) json[#member] = value.member();
#define GET(member) json.at(#member).get_to(value.member());
#define MEMBERS(Type, ...)                                                                          \
  inline void to_json(Json &json, const Type &value) { NLOHMANN_JSON_PASTE(PUT, __VA_ARGS__) }      \
  inline void from_json(const Json &json, Type &value) { NLOHMANN_JSON_PASTE(GET, __VA_ARGS__) }

MEMBERS(Reading, sensor, value, text)
MEMBERS(Point, x, y)
MEMBERS(Derived, x, y, name)
MEMBERS(TextKey, name, value)
MEMBERS(WideKey, kind, value, serial)
NLOHMANN_JSON_SERIALIZE_ENUM(Colour, {{RED, "RED"}, {GREEN, "GREEN"}, {BLUE, "BLUE"}})

#define NUMBERS flag, raw, i16, u16, i32, u32, i64, u64, f32, f64
inline void to_json(Json &json, const Primitives &value) {
  NLOHMANN_JSON_PASTE(PUT, NUMBERS)
  json["letter"] = std::string(1, value.letter());
}
inline void from_json(const Json &json, Primitives &value) {
  NLOHMANN_JSON_PASTE(GET, NUMBERS)
  value.letter(json.at("letter").get<std::string>().at(0));
}

#define COLLECTIONS grid, corners, bytes, few, names, path, rows
inline void to_json(Json &json, const Collections &value) {
  NLOHMANN_JSON_PASTE(PUT, COLLECTIONS)
  json["label"] = value.label().c_str();
}
inline void from_json(const Json &json, Collections &value) {
  NLOHMANN_JSON_PASTE(GET, COLLECTIONS)
  value.label() = json.at("label").get<std::string>();
}

inline const std::map<int, std::string> RIGHTS = {{READ, "READ"}, {WRITE, "WRITE"}, {ADMIN, "ADMIN"}};
inline void to_json(Json &json, const Rights &value) {
  json = Json::array();
  for (const auto &[bit, name] : RIGHTS)
    if (value & bit) json.push_back(name);
}
inline void from_json(const Json &json, Rights &value) {
  int bits = 0;
  for (const auto &[bit, name] : RIGHTS)
    if (std::count(json.begin(), json.end(), name)) bits |= bit;
  value = static_cast<Rights>(bits);
}

inline void to_json(Json &json, const Choice &value) {
  json["discriminator"] = value._d();
  if (value._d() == 1) PUT(number)
  if (value._d() == 2) PUT(words)
  if (value._d() == 3) PUT(point)
}
inline void from_json(const Json &json, Choice &value) {
  if (json.contains("number")) value.number(json["number"].get<int64_t>());
  if (json.contains("words")) value.words(json["words"].get<std::string>());
  if (json.contains("point")) value.point(json["point"].get<Point>());
}
MEMBERS(Choices, colour, colours, rights, one, many)

inline void to_json(Json &json, const Maps &value) {
  PUT(places)
  json["numbers"] = Json::object();
  for (const auto &[key, number] : value.numbers()) json["numbers"][std::to_string(key)] = number;
}
inline void from_json(const Json &json, Maps &value) {
  GET(places)
  for (const auto &entry : json.at("numbers").items()) value.numbers()[std::stoi(entry.key())] = entry.value();
}

}  // namespace interop
