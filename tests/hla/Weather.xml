<?xml version="1.0" encoding="UTF-8"?>
<!-- A second module, in the format of 1516-2010. FedProClient sends a file this small without compressing it. -->
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <modelIdentification><name>Weather</name><type>FOM</type></modelIdentification>
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass><name>Cloud</name><sharing>PublishSubscribe</sharing></objectClass>
    </objectClass>
  </objects>
</objectModel>
