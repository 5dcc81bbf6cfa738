<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">
  <modelIdentification><name>Regatta</name><type>FOM</type></modelIdentification>
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Boat</name>
        <sharing>PublishSubscribe</sharing>
        <attribute>
          <name>Progress</name><dataType>Progress</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
  <dataTypes>
    <fixedRecordDataTypes>
      <fixedRecordData>
        <name>Progress</name>
        <encoding>HLAfixedRecord</encoding>
        <field><name>Metres</name><dataType>HLAinteger32BE</dataType></field>
        <field><name>HasSpinnaker</name><dataType>HLAboolean</dataType></field>
      </fixedRecordData>
    </fixedRecordDataTypes>
  </dataTypes>
</objectModel>
