<?xml version="1.0" encoding="UTF-8"?>
<dds xmlns="http://www.omg.org/spec/DDS-XML">
  <qos_library name="Fleet">
    <qos_profile name="Base">
      <publisher_qos><partition><name><element>fleet</element></name></partition></publisher_qos>
      <subscriber_qos><partition><name><element>fl*</element></name></partition></subscriber_qos>
      <datareader_qos><reliability><kind>RELIABLE_RELIABILITY_QOS</kind></reliability></datareader_qos>
    </qos_profile>
    <qos_profile name="Kept" base_name="Base" is_default_qos="true">
      <datawriter_qos topic_filter="T*">
        <durability><kind>TRANSIENT_LOCAL_DURABILITY_QOS</kind></durability>
        <history><kind>KEEP_LAST_HISTORY_QOS</kind><depth>2</depth></history>
        <batch><enable>true</enable></batch>
      </datawriter_qos>
      <datareader_qos><durability><kind>TRANSIENT_LOCAL_DURABILITY_QOS</kind></durability></datareader_qos>
    </qos_profile>
  </qos_library>
</dds>
