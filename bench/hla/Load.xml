<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <modelIdentification><name>Load</name><type>FOM</type></modelIdentification>
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <sharing>Neither</sharing>
      <objectClass>
        <name>Source</name>
        <sharing>PublishSubscribe</sharing>
        <attribute>
          <name>Payload</name><dataType>HLAopaqueData</dataType><sharing>PublishSubscribe</sharing>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
  <interactions>
    <interactionClass>
      <name>HLAinteractionRoot</name>
      <sharing>Neither</sharing><transportation>HLAreliable</transportation><order>Receive</order>
    </interactionClass>
  </interactions>
</objectModel>
